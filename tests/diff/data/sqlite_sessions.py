import sqlite3
import threading

database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("create table p (id integer primary key); create table t (a unique, b references p)")
database.executemany("insert into t values (?, ?)", [(1, "é"), (2.5, b"\0"), (None, 2**63 - 1)])
print(database.in_transaction, database.execute("select * from t").fetchall())
print(database.execute("pragma foreign_keys").fetchone())


class Total:
    sum = 0

    def step(self, value):
        self.sum += database.execute("select ?", (value or 0,)).fetchone()[0]

    def finalize(self):
        return self.sum


database.create_aggregate("total_of", 1, Total)
database.create_function("fail", 0, lambda: 1 / 0)
database.row_factory = sqlite3.Row
print(dict(database.execute("select total_of(a) as Sum, :x as x from t", {"x": 7}).fetchone()))
for sql in ("insert into t values (1, 1)", "select fail()", "select ?", "select 1; select 2", "selec"):
    try:
        database.execute(sql)
    except sqlite3.Error as error:
        print(type(error).__name__, error)


def insert(start):
    for key in range(start, start + 100):
        database.execute(f"insert into p values (?) -- {start}", (key,))


threads = [threading.Thread(target=insert, args=(100 * n,)) for n in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(database.execute("select count(*) from p").fetchone()[0])
database.commit()
copy = sqlite3.connect(":memory:")
copy.deserialize(database.serialize())
print(copy.execute("select count(*) from t").fetchall())
copy.close()
database.close()
