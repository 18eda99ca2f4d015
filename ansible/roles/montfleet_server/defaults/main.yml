---
montfleet_server_source: "{{ role_path }}/../../.."
montfleet_server_folder: /srv/montfleet
montfleet_server_name: ""  # A public name turns the TLS proxy on. Grafana is then at grafana.NAME.
montfleet_server_settings: {}  # Further lines for .env.
