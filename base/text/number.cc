#include "base/text/number.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "base/text/decimal_digits.h"

namespace holdfast {
namespace {

// Whole numbers up to this size print with every digit.
constexpr double kLargestPlainInteger = 0x1p62;

// For the forms that from_chars leaves out: a plus sign, and hexadecimal.
std::optional<double> ParseWithStrtod(std::string_view text) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text[0])) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(terminated.c_str(), &end);
  if (end != terminated.c_str() + terminated.size() || std::isnan(value)) return std::nullopt;
  if (errno == ERANGE && (std::isinf(value) || value == 0)) return std::nullopt;
  return value;
}

char* Append(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

char* AppendScientific(char* out, std::string_view digits, int power) {
  *out++ = digits[0];
  if (digits.size() > 1) out = Append(Append(out, "."), digits.substr(1));
  out = Append(out, power < 0 ? "e-" : "e+");
  return std::to_chars(out, out + 3, std::abs(power)).ptr;
}

char* AppendPositive(char* out, double value) {
  const DecimalDigits decimal = ToDecimalDigits(value);
  const std::string_view digits = decimal.view();
  const int before_point = static_cast<int>(digits.size()) + decimal.exponent;
  const int power = before_point - 1;
  if (decimal.exponent >= 0 && decimal.exponent <= 7) {
    return std::fill_n(Append(out, digits), decimal.exponent, '0');
  }
  if (decimal.exponent > 0 || (decimal.exponent <= -7 && std::abs(power) >= 4)) {
    return AppendScientific(out, digits, power);
  }
  if (before_point <= 0) return Append(std::fill_n(Append(out, "0."), -before_point, '0'), digits);
  out = Append(out, digits.substr(0, before_point));
  return Append(Append(out, "."), digits.substr(before_point));
}

char* AppendDouble(char* out, char* end, double value) {
  if (std::isnan(value)) return Append(out, "nan");
  if (std::signbit(value)) *out++ = '-';
  const double size = std::fabs(value);
  if (std::isinf(size)) return Append(out, "inf");
  if (size <= kLargestPlainInteger) {
    const auto whole = static_cast<int64_t>(size);
    if (static_cast<double>(whole) == size) return std::to_chars(out, end, whole).ptr;
  }
  return AppendPositive(out, size);
}

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text.empty() || text.size() > 20) return std::nullopt;
  if (text.size() > 1 && text[text[0] == '-' ? 1 : 0] == '0') return std::nullopt;
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

std::optional<double> ParseDouble(std::string_view text) {
  // Most scores are whole, and that is quicker. Both ways round to the nearest.
  if (const auto whole = ParseInteger(text)) return static_cast<double>(*whole);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec == std::errc() && parsed.ptr == end && !std::isnan(value)) return value;
  return ParseWithStrtod(text);
}

NumberText::NumberText(int64_t value) {
  char* start = bytes_.data();
  size_ = std::to_chars(start, start + bytes_.size(), value).ptr - start;
}

NumberText::NumberText(double value) {
  char* start = bytes_.data();
  size_ = AppendDouble(start, start + bytes_.size(), value) - start;
}

}  // namespace holdfast
