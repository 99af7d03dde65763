#pragma once

#include <string>

namespace holdfast {

class Client;

// A client's line in CLIENT LIST, with its line feed. Any thread.
std::string DescribeClient(const Client& client);

}  // namespace holdfast
