// Calls a C++ function with values of whatever types it declares.
#include <bits/stdc++.h>
#include <cxxabi.h>

#include "steps.h"

namespace codepick {

template <class, template <class...> class> constexpr bool is = false;
template <template <class...> class T, class... A> constexpr bool is<T<A...>, T> = true;
#define CODEPICK_HAS(name, ...)                              \
  template <class T, class = void> constexpr bool name = false; \
  template <class T> constexpr bool name<T, std::void_t<__VA_ARGS__>> = true;
CODEPICK_HAS(is_map, typename T::mapped_type)
CODEPICK_HAS(is_set, typename T::key_type)
CODEPICK_HAS(is_range, decltype(std::declval<T>().begin()))
CODEPICK_HAS(is_tuple, decltype(std::tuple_size<T>::value))

template <class T> T from(cp_value& value) {
  if constexpr (std::is_same_v<T, char>) {
    return value.kind == 's' ? value.text[0] : cp_need(&value, "i")->whole;
  } else if constexpr (std::is_integral_v<T>) {
    T whole = cp_need(&value, "itf")->whole;
    if ((long long)whole != value.whole) cp_fail("TypeError", "an argument is too large");
    return whole;
  } else if constexpr (std::is_floating_point_v<T>) {
    return cp_need(&value, "id")->real;
  } else if constexpr (std::is_pointer_v<T> && std::is_convertible_v<char*, T>) {
    return cp_need(&value, "sn")->text;
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return T(cp_need(&value, "s")->text, value.size);
  } else if constexpr (is<T, std::optional>) {
    return value.kind == 'n' ? T() : T(from<typename T::value_type>(value));
  } else if constexpr (std::is_same_v<T, std::any>) {
    if (value.kind == 'i') return from<int>(value);
    if (value.kind == 's') return from<std::string>(value);
    return value.kind == 'd' ? T(value.real) : T();
  } else if constexpr (is_tuple<T>) {
    T made{};
    cp_value* next = cp_need(&value, value.size == std::tuple_size_v<T> ? "l" : "")->items;
    std::apply([&](auto&... part) { ((part = from<std::decay_t<decltype(part)>>(*next++)), ...); }, made);
    return made;
  } else if constexpr (is_map<T>) {
    T made;
    for (int at = 0; at < cp_need(&value, value.size ? "m" : "ml")->size; at += 2)
      made.emplace(from<typename T::key_type>(value.items[at]), from<typename T::mapped_type>(value.items[at + 1]));
    return made;
  } else if constexpr (is_range<T>) {
    T made;
    for (int at = 0; at < cp_need(&value, "l")->size; at++)
      made.insert(made.end(), from<typename T::value_type>(value.items[at]));
    return made;
  } else {
    cp_fail("TypeError", "a parameter's type cannot be made from JSON");
  }
}

template <class T> void put(const T& value);

template <class T, class F> void put_each(const T& items, F part) {
  const char* comma = "";
  cp_put("[");
  for (const typename T::value_type& item : items) cp_put(std::exchange(comma, ",")), put(part(item));
  cp_put("]");
}

template <class T> void put(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    cp_put(value ? "true" : "false");
  } else if constexpr (std::is_same_v<T, char>) {
    cp_put_text(&value, 1);
  } else if constexpr (std::is_integral_v<T>) {
    std::is_signed_v<T> ? cp_put_whole(value) : cp_put_unsigned(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    cp_put_real(value, std::is_same_v<T, float>);
  } else if constexpr (std::is_convertible_v<T, const char*>) {
    cp_put_text(value, -1);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    cp_put_text(value.size() ? value.data() : "", value.size());
  } else if constexpr (is<T, std::optional>) {
    value ? put(*value) : cp_put("null");
  } else if constexpr (is<T, std::variant>) {
    std::visit([](const auto& held) { put(held); }, value);
  } else if constexpr (is_map<T>) {
    cp_put("{\"dict\":["), put_each(value, [](auto& pair) { return pair.first; });
    cp_put(","), put_each(value, [](auto& pair) { return pair.second; }), cp_put("]}");
  } else if constexpr (is_range<T>) {
    cp_put(is_set<T> ? "{\"set\":" : ""), put_each(value, [](auto& item) { return item; });
    cp_put(is_set<T> ? "}" : "");
  } else if constexpr (is_tuple<T>) {
    const char* comma = "";
    cp_put("[");
    std::apply([&](auto&... part) { ((cp_put(std::exchange(comma, ",")), put(part)), ...); }, value);
    cp_put("]");
  } else {
    cp_put("{\"handle\":[0,\"C++\"]}");
  }
}

// `operators.py` says what these are for.
struct Never;
inline std::atomic<int> running;
inline bool has_begun;

// A destructor can stand in a `constexpr` function only from C++20 on, which is tried next.
#if __cplusplus > 201703L
#define CODEPICK_CONSTANT constexpr
#else
#define CODEPICK_CONSTANT
#endif
struct Inside {
  CODEPICK_CONSTANT Inside() { if (!__builtin_is_constant_evaluated()) running++; }
  CODEPICK_CONSTANT ~Inside() { if (!__builtin_is_constant_evaluated()) running--; }
};

inline void require_inside() {
  if (has_begun && !running) cp_fail("AssertionError", "the test compares by the program's own operator");
}

template <class F> auto guarded(F work) {
  has_begun = true;
  try {
    return work();
  } catch (const std::exception& error) {
    cp_fail(abi::__cxa_demangle(typeid(error).name(), 0, 0, 0), error.what());
  } catch (...) {
    cp_fail("Exception", "");
  }
}

template <class R, class... A, class F> void call_with(F function, cp_value* given) {
  if (given->size != sizeof...(A)) cp_fail("TypeError", "it takes another number of arguments");
  [[maybe_unused]] cp_value* next = given->items;
  std::tuple<std::decay_t<A>...> arguments{from<std::decay_t<A>>(*next++)...};
  auto run = [&](auto&... each) -> R { return function(static_cast<A&&>(each)...); };
  if constexpr (std::is_void_v<R>) {
    std::apply(run, arguments);
    cp_put("[\"ok\",null,[["), put(arguments), cp_put(",null]]]");
  } else {
    std::decay_t<R> result = std::apply(run, arguments);
    cp_put("[\"ok\","), put(result), cp_put("]");
  }
}

template <class R, class... A> void call(R (*function)(A...), cp_value* given) {
  call_with<R, A...>(function, given);
}

template <class R, class C, class... A> void call(R (C::*method)(A...), cp_value* given) {
  call_with<R, A...>([&](A... each) -> R { return (C().*method)(std::forward<A>(each)...); }, given);
}

template <class R, class C, class... A> void call(R (C::*method)(A...) const, cp_value* given) {
  call_with<R, A...>([&](A... each) -> R { return (C().*method)(std::forward<A>(each)...); }, given);
}

}  // namespace codepick
