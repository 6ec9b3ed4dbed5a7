"""Tiny random teachers, a rule that knows the tickets' labels, and a server that a test steers."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import torch
import transformers

from tests.helpers.tickets import CUES
from tests.helpers.tiny import byte_level_tokenizer, word_piece_tokenizer

_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}


def by_cue(texts):
    return [[0.9 if cue in text.split() else 0.05 for cue in CUES.values()] for text in texts]


def save_nli(folder, labels=("contradiction", "ENTAILMENT", "neutral")):
    tokenizer = word_piece_tokenizer()
    config = transformers.BertConfig(
        vocab_size=len(tokenizer), id2label=dict(enumerate(labels)), initializer_range=0.3, **_SIZES
    )
    return _saved(transformers.BertForSequenceClassification, config, tokenizer, folder)


def save_chat_model(folder):
    tokenizer = byte_level_tokenizer()
    tokenizer.add_tokens(["Yes", "No"])
    tokenizer.eos_token = "</s>"
    tokenizer.chat_template = (
        "{% for one in messages %}{{ one.role }}: {{ one.content }}\n{% endfor %}assistant:"
    )
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **_SIZES)
    return _saved(transformers.LlamaForCausalLM, config, tokenizer, folder)


def _saved(kind, config, tokenizer, folder):
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def answer_by_cue(request):
    """The status, the body and the headers of a reply in System One."""
    chances = dict(zip(CUES, by_cue([request["state"]])[0], strict=True))
    answers = {
        name: {"noul": chances[name]} if question["type"] == "noul" else {"probabilities": chances}
        for name, question in request["questions"].items()
    }
    return 200, {"answers": answers}, {}


@contextmanager
def serving(reply):
    """Its address, and the requests that have arrived. `reply` answers each."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
            status, body, headers = reply(request)
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client may have given up
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
