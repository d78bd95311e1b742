# Operators that work element by element.

case("clip", function() {
  trial(data = drawn_from(any_shape(), -4:4 / 2), attrs = list(a_min = -1, a_max = one_of(0:2)))
})
