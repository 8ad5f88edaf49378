// Much inlined code from many headers, for lines and inlined frames.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
	std::vector<std::string> words(argv, argv + argc);
	std::map<std::string, int> counts;
	std::sort(words.begin(), words.end());
	for (const std::string &word : words)
		counts[word]++;
	return counts.size() == 0;
}
