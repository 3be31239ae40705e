"""Sockets on the loopback interface carry data, time out, and wake the selectors."""

import asyncio
import select
import selectors
import socket

with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname(), 5) as client:
    peer, address = server.accept()
    with peer:
        print(address == client.getsockname(), peer.family, peer.type, peer.gettimeout(), client.gettimeout())
        print(select.select([peer], [client], [], 0) == ([], [client], []))
        client.sendall(b"ping")
        for kind in (selectors.SelectSelector, selectors.PollSelector, selectors.EpollSelector):
            with kind() as selector:
                selector.register(peer, selectors.EVENT_READ, "data")
                print([(key.data, events) for key, events in selector.select(5)])
        buffer = bytearray(2)
        print(peer.recv_into(buffer), buffer, peer.recvfrom(9))
        for timeout in (0, 0.01):
            peer.settimeout(timeout)
            try:
                peer.recv(1)
            except OSError as error:
                print(type(error).__name__, error)
print(socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, "0::1")), socket.inet_aton("127.1"))


async def main():
    (reader, near), (_, far) = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
    far.write(b"line\n")
    print(await reader.readline())
    near.close()
    far.close()


asyncio.run(main())
