#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace holdfast {

// Builds Prometheus's text format, with `holdfast_` before each name. One thread at a time.
class MetricsWriter {
 public:
  // Begins a metric. A counter's name ends in _total.
  void Begin(std::string_view metric, std::string_view help, std::string_view type = {}) {
    name_ = metric;
    if (type.empty()) type = name_.ends_with("_total") ? "counter" : "gauge";
    text_ += fmt::format("# HELP holdfast_{0} {1}\n# TYPE holdfast_{0} {2}\n", name_, help, type);
  }
  void Sample(std::string_view labels, auto value, std::string_view suffix = {}) {
    text_ += labels.empty()
                 ? fmt::format("holdfast_{}{} {}\n", name_, suffix, +value)
                 : fmt::format("holdfast_{}{}{{{}}} {}\n", name_, suffix, labels, +value);
  }
  // A metric without labels.
  void One(std::string_view metric, auto value, std::string_view help) {
    Begin(metric, help);
    Sample({}, value);
  }

  std::string Take() { return std::move(text_); }

 private:
  std::string_view name_;
  std::string text_;
};

}  // namespace holdfast
