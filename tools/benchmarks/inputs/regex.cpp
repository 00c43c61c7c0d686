// Work for a C++ compiler.
#include <regex>

bool is_assignment(const std::string &line)
{
	return std::regex_match(line, std::regex(R"(\w+\s*=.*)"));
}
