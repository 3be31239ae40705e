"""A Flask application on Werkzeug's server, which starts a thread for each connection. It prints its port."""

import logging

from flask import Flask, Response, jsonify
from werkzeug.serving import make_server

app = Flask(__name__)


@app.get("/square/<int:number>")
def square(number: int) -> Response:
    return jsonify(number * number)


logging.getLogger("werkzeug").setLevel(logging.WARNING)
server = make_server("127.0.0.1", 0, app, threaded=True)
print(server.port, flush=True)
server.serve_forever()
