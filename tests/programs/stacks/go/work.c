void workInGo(void);

long work_in_c(void)
{
	volatile long sum = 0;

	for (long i = 0; i < 1000000; i++)
		sum += i;
	return sum;
}

long call_back(void)
{
	workInGo();
	return 0;
}
