"""The server's settings, each read from a MONTFLEET_ variable."""

from pathlib import Path

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from montfleet_core.errors import UserError, describe_faults

KEY_FILE_NAME = "secret-key"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MONTFLEET_")

    database_url: SecretStr
    public_url: str = "http://127.0.0.1:8420"  # What links in reports and notifications start with.
    mirror_folder: Path = Field(default_factory=lambda: platformdirs.user_cache_path("montfleet-mirrors"))
    key_file: Path = Field(default_factory=lambda: platformdirs.user_data_path("montfleet") / KEY_FILE_NAME)
    submodule_hosts: str = ""  # Besides a project's own host, with commas between.
    private_submodules: str = ""  # Those for which a project's secret may be used, each as host/path.
    sample_days: int = Field(default=90, ge=0, le=36500)  # How long raw samples are kept. Zero: for good.
    grafana_password_file: Path | None = None  # If set, Grafana's database role is kept, with this password.

    def link(self, path: str) -> str:
        return self.public_url.rstrip("/") + path


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = ({**fault, "loc": [f"MONTFLEET_{fault['loc'][0]}".upper()]} for fault in error.errors())
        raise UserError(describe_faults(faults)) from None
