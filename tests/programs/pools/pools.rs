// Two clients take turns at a lock, beside two pools that have nothing to do.
use std::sync::{mpsc, Arc, Condvar, Mutex};
use std::{thread, time::Duration};

#[inline(never)]
fn contend(account: &Mutex<u64>) {
    for _ in 0..25 {
        let mut balance = account.lock().unwrap();
        thread::sleep(Duration::from_millis(20));
        *balance += 1;
        drop(balance);
        thread::sleep(Duration::from_millis(1));
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
    thread::Builder::new().name(name.into()).spawn(work).unwrap()
}

fn main() {
    let (jobs, receiver) = mpsc::channel::<u32>();
    let receiver = Arc::new(Mutex::new(receiver));
    let queue = Arc::new((Mutex::new(0), Condvar::new()));
    for _ in 0..8 {
        let (receiver, queue) = (receiver.clone(), queue.clone());
        spawn("idle-channel", move || loop {
            let job = receiver.lock().unwrap().recv();
            if job.is_err() {
                break;
            }
        });
        spawn("idle-condvar", move || {
            drop(queue.1.wait_while(queue.0.lock().unwrap(), |jobs| *jobs == 0));
        });
    }
    let account = Arc::new(Mutex::new(0));
    let clients: Vec<_> = (0..4).map(|_| {
        let account = account.clone();
        spawn("client", move || contend(&account))
    }).collect();
    for _ in 0..20 {
        thread::sleep(Duration::from_millis(10));
        jobs.send(1).unwrap();
    }
    for client in clients {
        client.join().unwrap();
    }
    std::process::exit(0);
}
