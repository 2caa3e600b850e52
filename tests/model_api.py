"""A stand-in for the Anthropic and OpenAI APIs, on loopback, for the real `claude` and `codex` to talk to."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, remote_plugin = false, apps = false, api_key_model_discovery = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


class ModelApi(ThreadingHTTPServer):
    """Gives its `replies` in turn, and the last for ever. Each is (text or an object, is it cut short)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests = [], []

    def environment(self, home):
        """All that the programs get, so that they know no real account or host."""
        url = f"http://127.0.0.1:{self.server_port}"
        (home / ".codex").mkdir(parents=True, exist_ok=True)
        (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
        return {
            "HOME": str(home),
            "ANTHROPIC_API_KEY": "made-up",
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }


@contextlib.contextmanager
def serving():
    with ModelApi() as api:
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = {"/v1/messages": message, "/v1/responses": response}.get(self.path.partition("?")[0])
        if stream is None:
            self.send_error(404)
            return
        self.server.requests.append(request)
        replies = self.server.replies
        events = stream(*(replies.pop(0) if len(replies) > 1 else replies[0]), len(self.server.requests))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events:
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


def message(said, is_cut, number):
    usage = {"input_tokens": 1, "output_tokens": 1}
    if isinstance(said, str):
        block, delta, end = {"type": "text", "text": ""}, {"type": "text_delta", "text": said}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "StructuredOutput", "input": {}}
        delta, end = {"type": "input_json_delta", "partial_json": json.dumps(said)}, "tool_use"
    start = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield "message_start", {"message": {**start, "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "max_tokens" if is_cut else end}, "usage": usage}
    yield "message_stop", {}


def response(said, is_cut, number):
    content = [{"type": "output_text", "text": said if isinstance(said, str) else json.dumps(said)}]
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    whole = {"id": f"resp_{number}"}
    yield "response.created", {"response": whole}
    yield "response.output_item.done", {"item": item}
    if is_cut:
        cause = {"incomplete_details": {"reason": "max_output_tokens"}}
        yield "response.incomplete", {"response": whole | cause}
    else:
        yield "response.completed", {"response": whole}
