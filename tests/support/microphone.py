"""A virtual microphone: a private PulseAudio server that a real sounddevice stream records from."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


class VirtualMicrophone:
    """Give `env` to the program that listens, wait until it says "Listening", then `play`."""

    def __init__(self, env, server):
        self.env, self.server = env, server

    def play(self, path):
        """Play a sound file at its own pace, and return when it has ended."""
        subprocess.run(["paplay", "-d", "mic", str(path)], env=self.env, check=True, timeout=300)


@contextmanager
def virtual_microphone(rate=16000):
    if not shutil.which("pulseaudio"):
        pytest.skip("the virtual microphone needs pulseaudio, pulseaudio-utils and libasound2-plugins")
    with tempfile.TemporaryDirectory(prefix="mic-") as folder:
        Path(folder, ".asoundrc").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
        env = os.environ | {
            "HOME": folder,
            "XDG_RUNTIME_DIR": folder,
            "PULSE_SERVER": f"unix:{folder}/native",
            "PULSE_SOURCE": "mic.monitor",
        }
        command = [
            *["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"],
            *["-L", f"module-native-protocol-unix socket={folder}/native auth-anonymous=1"],
            *["-L", f"module-null-sink sink_name=mic rate={rate} channels=1 format=s16le norewinds=1"],
        ]
        server = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
        try:
            while subprocess.run(["pactl", "info"], env=env, capture_output=True).returncode:
                assert server.poll() is None, "pulseaudio did not start"
                time.sleep(0.05)
            yield VirtualMicrophone(env, server)
        finally:
            server.kill()
            server.wait()
