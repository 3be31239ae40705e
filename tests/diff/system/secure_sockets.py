# TLS checks the peer by default, and one thread can write while another waits to read.
import hashlib
import hmac
import os
import socket
import ssl
import threading

PEM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "localhost.pem")
server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
server.load_cert_chain(PEM)
server.set_alpn_protocols(["h2", "http/1.1"])


def echo(end):
    try:
        with server.wrap_socket(end, server_side=True) as connection:
            while data := connection.recv(1000):
                connection.sendall(data)
    except OSError:
        end.close()


def talk(context, host):
    near, far = socket.socketpair()
    thread = threading.Thread(target=echo, args=[far])
    thread.start()
    try:
        with context.wrap_socket(near, server_hostname=host) as connection:
            threading.Timer(0.01, connection.sendall, [b"hello"]).start()
            names = connection.getpeercert()["subjectAltName"]
            print(connection.recv(10), connection.version(), connection.selected_alpn_protocol(), names)
    except ssl.SSLCertVerificationError as error:
        print(error.library, error.reason, error.verify_message)
    except ValueError as error:
        print(error)
    near.close()
    thread.join()


trusting = ssl.create_default_context(cafile=PEM)
trusting.set_alpn_protocols(["http/1.1", "h2"])
for host in "localhost", "127.0.0.1", "example.org", "127.0.0.2", None:
    talk(trusting, host)
talk(ssl.create_default_context(), "localhost")
os.environ["SSL_CERT_FILE"] = PEM
talk(ssl.create_default_context(), "localhost")

print(hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 10, 8).hex())
print(hashlib.scrypt(b"password", salt=b"salt", n=16, r=1, p=1, dklen=8).hex())
print(hmac.digest(b"", b"message", "sha1").hex(), hashlib.new("SHA512-256").name, hashlib.shake_128().hexdigest(4))

for path in PEM + ".missing", PEM + "/inside":
    try:
        server.load_cert_chain(path)
    except OSError as error:
        print(type(error).__name__)
