# Stands in for R's own makefiles in tools/check-cross. It is read after src/Makevars, and is given
# CXX, SHLIB, R_INCLUDES, R_LIBRARY and TARGET_FLAGS.
ALL_CPPFLAGS = $(PKG_CPPFLAGS) -DNDEBUG $(R_INCLUDES)
ALL_CXXFLAGS = $(PKG_CXXFLAGS) $(TARGET_FLAGS) $(LEVEL) -Wall -Wextra -Werror
SHLIB_LD = $(CXX)
SHLIB_LDFLAGS = -shared
LEVEL = -O0
cpu/isa/avx%.o: LEVEL = -O2

%.o: %.cpp
	$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -c $< -o $@

$(SHLIB): $(OBJECTS)
	$(CXX) -shared -o $@ $(OBJECTS) $(R_LIBRARY) $(PKG_LIBS)
