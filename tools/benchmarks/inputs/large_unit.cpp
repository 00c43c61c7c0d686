// Megabytes of ordinary DWARF. The benchmark links many copies, each with `work` renamed.
#include <map>
#include <regex>
#include <string>

extern "C" long work(long rounds)
{
	const std::regex setting("([a-z]+)=([0-9]+|on|off)");
	std::map<std::string, long> counts;

	for (long i = 0; i < rounds; i++) {
		const std::string line = "depth=" + std::to_string(i % 97) + " cache=on";

		for (std::sregex_iterator at(line.begin(), line.end(), setting), end; at != end;
		     ++at)
			counts[(*at)[2]]++;
	}
	return counts.size();
}
