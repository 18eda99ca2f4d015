"""A Debian that boots systemd in a container. Playbooks reach it over ssh, as a user with sudo."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rig.cluster import free_port
from benchmarks.rig.running import eventually
from tests.deploy.shell import run

SSH_OPTIONS = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes"
BOOT = 'mount -t tmpfs tmpfs /run && exec systemd-nspawn --boot --register=no --keep-unit --console=pipe "$@"'


class Host:
    def __init__(self, debian, folder):
        self.folder, self.root, self.key, self.port = folder, folder / "root", folder / "key", free_port()
        self.address = f"ansible_host=127.0.0.1 ansible_port={self.port} ansible_user=pi"
        self.ssh = ["ssh", *SSH_OPTIONS.split(), "-i", str(self.key), "-p", str(self.port), "pi@127.0.0.1"]
        run("cp", "-a", debian, self.root)
        install = "apt-get", "install", "-y", "--no-install-recommends"
        packages = "systemd", "systemd-sysv", "dbus", "openssh-server", "python3", "sudo"
        run("chroot", self.root, *install, *packages, DEBIAN_FRONTEND="noninteractive")
        run("chroot", self.root, "useradd", "--create-home", "--password=*", "pi")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        self.write("etc/ssh/pi.pub", self.key.with_suffix(".pub").read_text())
        self.write("etc/sudoers.d/pi", "pi ALL=(ALL) NOPASSWD: ALL\n")
        listening = f"ListenAddress 127.0.0.1:{self.port}\nAuthorizedKeysFile /etc/ssh/pi.pub\n"
        self.write("etc/ssh/sshd_config.d/test.conf", listening)

    def __call__(self, command):
        return run(*self.ssh, f"sudo {command}")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def lend(self, program, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shutil.which(program), self.root / name)

    @contextmanager
    def booted(self, *options):
        command = "unshare", "-m", "sh", "-c", BOOT, "sh", f"--directory={self.root}", *options
        with (self.folder / "log").open("w") as log:
            machine = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            probe = *self.ssh, "true"
            eventually(lambda: machine.poll() or not subprocess.run(probe, capture_output=True).returncode, pause=1)
            assert machine.poll() is None, (self.folder / "log").read_text()
            yield
        finally:
            machine.terminate()
            machine.wait()

    def play(self, source, inventory, *arguments, **variables):
        """Runs a playbook at its most talkative. Returns what it printed, and how many tasks changed something."""
        (file := self.folder / "inventory.ini").write_text(inventory)
        printed = run(
            *(Path(sys.executable).with_name("ansible-playbook"), "-vvv", "-i", file, *arguments),
            *(f"--private-key={self.key}", f"--ssh-common-args={SSH_OPTIONS}"),
            cwd=source / "ansible",
            LC_ALL="C.UTF-8",
            **variables,
        )
        return printed, int(re.findall(r"changed=(\d+)", printed)[-1])
