"""Runs `sort --watch` in the background, as a systemd user unit or a launchd agent.

Only standard error is logged: `forget` could not erase the output's subjects from a log.
"""

import hashlib
import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress

import platformdirs

from spamfilter.accounts.saved import load_accounts
from spamfilter.errors import SpamfilterError
from spamfilter.fileio.atomic_write import open_atomic
from spamfilter.fileio.paths import get_default_database_path

# What the logins depend on. The variables that hold secrets are never copied.
_INHERITED_VARIABLES = (
    *("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SPAMFILTER_CONFIG", "PYTHON_KEYRING_BACKEND"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "GNUPGHOME", "PASSWORD_STORE_DIR"),
)
_RESTART_DELAY_SECONDS = _COMMAND_TIMEOUT_SECONDS = 60


class ServiceError(SpamfilterError):
    """The service manager is missing, or rejected a command."""


class Service(ABC):
    """The service of `database`, with the settings file `config`. Each database has its own."""

    def __init__(self, database: str, config: str | None = None) -> None:
        database = os.path.realpath(database)
        is_default = database == os.path.realpath(get_default_database_path())
        suffix = "" if is_default else f"-{hashlib.sha256(os.fsencode(database)).hexdigest()[:8]}"
        self.name = f"spamfilter-sort{suffix}"
        options = ["--db", database, *(["--config", os.path.abspath(config)] if config else [])]
        # -P keeps a directory called spamfilter in the working directory from being imported.
        self._arguments = [sys.executable, "-P", "-m", "spamfilter", *options, "sort", "--watch"]
        self._environment = {
            name: value if name in ("PATH", "PYTHON_KEYRING_BACKEND") else os.path.abspath(value)
            for name in _INHERITED_VARIABLES
            if (value := os.getenv(name))
        }

    @property
    @abstractmethod
    def path(self) -> str:
        """The file that defines the service."""

    @property
    def is_installed(self) -> bool:
        return os.path.exists(self.path)

    def install(self) -> None:
        """Write the definition, and start or restart the service."""
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open_atomic(self.path) as file:
            file.write(self._format_definition())
        self.restart()

    def uninstall(self) -> None:
        with suppress(ServiceError):  # it may never have started
            self._stop()
        os.remove(self.path)

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...

    @abstractmethod
    def _format_definition(self) -> bytes: ...


class SystemdService(Service):
    @property
    def path(self) -> str:
        return os.path.join(platformdirs.user_config_dir(), "systemd/user", f"{self.name}.service")

    def restart(self) -> None:
        unit = f"{self.name}.service"
        for arguments in (["daemon-reload"], ["enable", unit], ["restart", unit]):
            _run_manager("systemctl", "--user", *arguments)

    def _stop(self) -> None:
        _run_manager("systemctl", "--user", "disable", "--now", f"{self.name}.service")

    def _format_definition(self) -> bytes:
        program, *arguments = self._arguments  # systemd expands variables only in the arguments
        words = [program, *(argument.replace("$", "$$") for argument in arguments)]
        lines = [
            "[Unit]",
            "Description=spamfilter: move new spam to Junk",
            "\n[Service]",
            f"ExecStart={' '.join(map(_quote_for_systemd, words))}",
            *(
                f"Environment={_quote_for_systemd(f'{k}={v}')}"
                for k, v in self._environment.items()
            ),
            "StandardOutput=null",
            "StandardError=journal",
            "KillMode=mixed",
            "Restart=on-failure",
            f"RestartSec={_RESTART_DELAY_SECONDS}",
            "\n[Install]",
            "WantedBy=default.target\n",
        ]
        return "\n".join(lines).encode()


class LaunchdService(Service):
    @property
    def path(self) -> str:
        return os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")

    def restart(self) -> None:
        with suppress(ServiceError):  # it is not loaded
            self._stop()
        _run_manager("launchctl", "bootstrap", f"gui/{os.getuid()}", self.path)

    def _stop(self) -> None:
        _run_manager("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")

    def _format_definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": self._arguments,
                "EnvironmentVariables": self._environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": _RESTART_DELAY_SECONDS,
                "Umask": 0o077,
                "StandardErrorPath": os.path.expanduser(f"~/Library/Logs/{self.name}.log"),
            }
        )


def get_service(database: str, config: str | None = None) -> Service:
    return (LaunchdService if sys.platform == "darwin" else SystemdService)(database, config)


def update_service(database: str) -> None:
    """Restart the installed service of `database`, or uninstall it if no account is left."""
    if (service := get_service(database)).is_installed:
        (service.restart if load_accounts(database) else service.uninstall)()


def _run_manager(*command: str) -> None:
    try:
        process = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise ServiceError(f"{command[0]} is not installed.") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ServiceError(f"{command[0]} failed: {error}.") from None
    if process.returncode:
        reason = process.stderr.strip().rstrip(".") or f"status {process.returncode}"
        raise ServiceError(f"`{' '.join(command)}` failed: {reason}.")


def _quote_for_systemd(word: str) -> str:
    """Return `word` as one word of a unit file, in which `%` would start a specifier."""
    escaped = "".join(
        character
        if character.isprintable() and character not in '\\"'
        else "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))
        for character in word
    )
    return f'"{escaped.replace("%", "%%")}"'
