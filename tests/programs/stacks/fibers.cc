// Two Boost fibers that do little but switch.
#include <boost/context/fiber.hpp>

using boost::context::fiber;

int main()
{
	fiber other{ [](fiber &&caller) {
		while (caller)
			caller = std::move(caller).resume();
		return std::move(caller);
	} };

	for (int i = 0; i < 20000000; i++)
		other = std::move(other).resume();
}
