// Figures and tables for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace holdfast::cli {

// Rows of equal length, the headings first.
using Table = std::vector<std::vector<std::string>>;

void PrintTable(const Table& rows);

// As in "1.5 MB", in powers of 1,024.
std::string SizeText(uint64_t bytes);

}  // namespace holdfast::cli
