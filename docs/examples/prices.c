/* Two threads serve requests. They are slow, because a third holds their mutex while it waits. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int price;

static int look_up_price(void)
{
	pthread_mutex_lock(&mutex);
	int found = price;
	pthread_mutex_unlock(&mutex);
	return found;
}

static void *serve(void *unused)
{
	for (;;) {
		usleep(2000); /* Stands for the wait for a request. */
		look_up_price();
	}
	return unused;
}

static int download_price(void)
{
	usleep(40000); /* Stands for a slow answer from another server. */
	return 42;
}

static void refresh_price(void)
{
	pthread_mutex_lock(&mutex);
	price = download_price();
	pthread_mutex_unlock(&mutex);
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, serve, NULL);
	for (int i = 0; i < 40; i++) {
		refresh_price();
		usleep(10000);
	}
	return 0;
}
