// Device memory is closed to the host. Queued work opens each allocation by touching it, so the
// cost of protection follows what is used rather than what is allocated.
#ifndef STAND_IN_DRIVER_MEMORY_H
#define STAND_IN_DRIVER_MEMORY_H

#include "driver/state.h"

namespace stand_in {

// Whole pages between two guards, closed at first.
struct Pages {
  explicit Pages(size_t bytes);
  void open() const;
  void close() const;
  void discard() const;  // gives back the memory, and keeps the addresses
  void unmap() const;

  char* begin;
  char* end;
};

// Fills with what reads as NaN in either floating type, and differs with the tag.
void poison(char* begin, const char* end, unsigned tag = 0);

// False if the address is in none of the card's allocations.
bool open_allocation_at(const Card& card, const void* address);
// Whether work has written just outside an open allocation.
bool canary_is_damaged();
void close_allocations();

bool is_device_memory(const void* address);
void check_device_range(const Card& card, const void* data, size_t bytes);
// Throws if the range is only partly pinned.
bool is_pinned(const void* data, size_t bytes);
void free_all_memory(Card& card);

}  // namespace stand_in

#endif
