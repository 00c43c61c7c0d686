// Templates and lambdas, which inline deeply. It is compiled twice, as two units that share code.
#include <algorithm>
#include <stdexcept>
#include <vector>

namespace shapes
{
struct box {
	long width, height;

	long area() const
	{
		return width * height;
	}
};

template <typename Key> inline long median(std::vector<box> &boxes, Key key)
{
	if (boxes.empty())
		throw std::length_error("no boxes");
	std::sort(boxes.begin(), boxes.end(),
		  [key](const box &left, const box &right) { return key(left) < key(right); });
	return key(boxes[boxes.size() / 2]);
}

long median_area(std::vector<box> &boxes);
} // namespace shapes

#ifdef SECOND_UNIT
long shapes::median_area(std::vector<box> &boxes)
{
	boxes.push_back({ 1, 1 });
	return median(boxes, [](const box &box) { return box.area(); });
}
#else
int main(int count, char **)
{
	std::vector<shapes::box> boxes;

	for (long i = 0; i < 1000L * count; i++)
		boxes.push_back({ i * 7919 % 101, i * 104729 % 103 });
	return shapes::median_area(boxes) ==
	       shapes::median(boxes, [](const shapes::box &box) { return box.width; });
}
#endif
