# No thread starves: not behind one that never blocks, nor behind several that keep retaking the lock.
import os
import threading
import time

running = True


def compute():
    while running:
        pass


def call_briefly():
    while running:
        os.getcwd()
        os.stat("/")


threads = [threading.Thread(target=target) for target in (compute, call_briefly, call_briefly, call_briefly)]
for thread in threads:
    thread.start()
for turn in range(5):
    time.sleep(0)
    print("turn", turn)
running = False
for thread in threads:
    thread.join()
print(threading.active_count())
