import cProfile


def count_down(n):
    return n and count_down(n - 1) + len([].copy())


with cProfile.Profile() as profile:
    count_down(3)
profile.create_stats()
for (_, _, name), (primitive, calls, _, _, callers) in sorted(profile.stats.items()):
    if "count" in name or "len" in name or "copy" in name:
        print(name, primitive, calls, sorted((key[2], value[:2]) for key, value in callers.items()))
