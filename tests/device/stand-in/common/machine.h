// What a compiled kernel and the driver know of each other. It includes nothing, since it is also
// the start of every kernel's source.
#ifndef STAND_IN_MACHINE_H
#define STAND_IN_MACHINE_H

namespace stand_in {

struct Index {
  unsigned x, y, z;
};

enum class Collective { kSync, kBallot, kShuffle };
enum class Trap { kMisaligned, kOutOfBounds, kExplicit };

using Bits = unsigned long long;

// One for each module, named tnr_stand_in_machine.
struct Machine {
  char* shared_begin;
  char* shared_end;
  Index thread, block, block_size, grid_size;
  // Gives the number of threads whose vote is true.
  int (*barrier)(const void* site, bool vote);
  Bits (*collective)(Collective kind, unsigned mask, Bits value, int source_lane);
  void (*trap)(Trap kind, const char* file, unsigned line);
};

constexpr int kMaxParameters = 32;

// One for each kernel, named tnr_stand_in_entry_<kernel>.
struct Entry {
  const char* text;  // the start of its source, for messages
  void (*call)(void* const* parameters);
  unsigned max_threads;
  unsigned sizes[kMaxParameters + 1];  // ends with 0
};

}  // namespace stand_in

#endif
