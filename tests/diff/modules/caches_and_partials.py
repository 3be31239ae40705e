"""lru_cache evicts the least recently used result, and partial merges arguments as CPython does."""

import random
from functools import Placeholder, cmp_to_key, lru_cache, partial, reduce

random.seed(8)
for limit in (0, 1, 2, 5, None):
    computed = []
    cached = lru_cache(limit)(lambda x, scale=1: computed.append(x) or x * scale)
    total = sum(cached(random.randrange(8)) + cached(random.randrange(2), scale=2) for _ in range(300))
    print(total, reduce(lambda a, b: (a * 31 + b) % 1_000_003, computed), cached.cache_info())


@lru_cache(3)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def report(*args, **kwargs):
    return args, kwargs


print(fibonacci(100), fibonacci.cache_info())
nested = partial(partial(report, Placeholder, 2, Placeholder, 4, a=1), 1, b=2)
print(nested.args, nested.keywords, nested(3, 5, a=0), nested.func is report)
print(partial(max, 1, key=abs), sorted("bca", key=cmp_to_key(lambda a, b: (a < b) - (a > b))))
