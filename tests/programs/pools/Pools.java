import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.ReentrantLock;

/** Clients take turns at a monitor or a lock, and give trifles to a pool that is mostly idle. */
public class Pools {
    static final ReentrantLock lock = new ReentrantLock();

    static void nap(int milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void takeTurn(boolean atMonitor) {
        if (atMonitor) {
            synchronized (Pools.class) {
                nap(20);
            }
        } else {
            lock.lock();
            nap(20);
            lock.unlock();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        ThreadFactory named = work -> new Thread(work, "idle-pool");
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(16, named);
        Thread[] clients = new Thread[8];

        pool.prestartAllCoreThreads();
        for (int i = 0; i < clients.length; i++) {
            clients[i] = new Thread(() -> {
                for (int turn = 0; turn < 15; turn++) {
                    takeTurn(arguments[0].equals("monitor"));
                    pool.execute(() -> {});
                    nap(1);
                }
            }, "client");
            clients[i].start();
        }
        for (Thread client : clients)
            client.join();
        System.exit(0);
    }
}
