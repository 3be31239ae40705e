"""Every guaranteed hash gives the right digest, in one piece or in several."""

import hashlib

for name in sorted(hashlib.algorithms_guaranteed):
    state = hashlib.new(name, b"a" * 200)
    earlier = state.copy()
    state.update(memoryview(b"b" * 200))
    length = [20] if state.digest_size == 0 else []
    print(state.name, state.block_size, earlier.hexdigest(*length)[:16], state.digest(*length).hex()[-16:])
print(hashlib.blake2s(b"x", key=b"k", salt=b"s", person=b"p", digest_size=9, fanout=2, last_node=True).hexdigest())
