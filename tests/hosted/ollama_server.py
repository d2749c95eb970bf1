"""A real Ollama on loopback, with one model."""

import os
import socket
import subprocess
from contextlib import contextmanager

from tests.hosted.llama_server import free_port, wait_until_ready


@contextmanager
def running(program, model, folder):
    """Gives its address once it serves the GGUF file as "m"."""
    url = f"http://127.0.0.1:{free_port()}"
    # Its cloud is off. Should it try another host anyway, it meets a proxy that takes no calls.
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": url}
        env |= {"OLLAMA_NO_CLOUD": "1", "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": env}
        with subprocess.Popen([program, "serve"], **quiet) as process:
            try:
                wait_until_ready(f"{url}/api/version", process)
                (folder / "Modelfile").write_text(f"FROM {model}\nPARAMETER num_thread 1\n")
                subprocess.run([program, "create", "m"], cwd=folder, check=True, **quiet)
                yield url
            finally:
                process.terminate()  # It then ends the process that runs the model.
