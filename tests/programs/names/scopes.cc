// Functions for which GCC writes no linkage name. HOW is always_inline or noipa.
#define F __attribute__((HOW))
#define WORK() sink = sink + __LINE__

static volatile long sink;

namespace
{
struct Reader {
	F Reader()
	{
		WORK();
	}
	F ~Reader()
	{
		WORK();
	}
	F void step() const
	{
		WORK();
	}
	F bool operator<(int)
	{
		return WORK();
	}
	struct Part;
};

struct Reader::Part {
	F void step()
	{
		WORK();
	}
};

union Writer {
	F void step()
	{
		WORK();
	}
};
} // namespace

namespace app
{
F static inline void helper()
{
	WORK();
}

extern "C" F inline void plain_c()
{
	WORK();
}

template <class Job> struct Box {
	F void run(Job job)
	{
		WORK();
		[&]() F { WORK(), job(); }();
	}
};

struct Task {
	void start();
};

void Task::start()
{
	struct Local {
		F void step()
		{
			WORK();
		}
	};
	Local().step();
	[](auto) F { WORK(); }(1);
}
} // namespace app

int main()
{
	auto first = []() F {
		WORK();
		[]() F { WORK(); }();
	};
	{
		auto second = [](int) F { WORK(); };
		second(1);
	}
	auto third = []() F { WORK(); };
	Reader reader;

	app::Box<decltype(third)>().run(third);
	first();
	reader.step();
	Reader::Part().step();
	Writer().step();
	app::helper();
	app::plain_c();
	app::Task().start();
	return reader < 1;
}
