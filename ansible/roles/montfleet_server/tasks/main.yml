---
- name: Look for Docker with Compose v2
  ansible.builtin.command: docker compose version
  register: montfleet_server_compose
  changed_when: false
  failed_when: false

# Debian 12 has only Compose v1, so there Docker must be installed beforehand, from its own packages.
- name: Install Docker
  ansible.builtin.apt:
    name: [docker.io, "{{ 'docker-compose-v2' if ansible_facts.distribution == 'Ubuntu' else 'docker-compose>=2' }}"]
    update_cache: true
  when: montfleet_server_compose.rc != 0

- name: Pack the checkout's last commit  # noqa: command-instead-of-module
  ansible.builtin.shell:
    cmd: mkdir -p dist && git archive --output dist/source.tar HEAD
    chdir: "{{ montfleet_server_source }}"
  delegate_to: localhost
  become: false
  changed_when: false

- name: Make the service's folder
  ansible.builtin.file:
    path: "{{ montfleet_server_folder }}"
    state: directory
    mode: "0755"

- name: Copy the sources
  ansible.builtin.copy:
    src: "{{ montfleet_server_source }}/dist/source.tar"
    dest: "{{ montfleet_server_folder }}/source.tar"
    mode: "0644"

- name: Write the settings
  ansible.builtin.template:
    src: env.j2
    dest: "{{ montfleet_server_folder }}/env"
    mode: "0600"

# Unpacked afresh for each version, so that no file of an older one lingers.
- name: Build and start the service
  ansible.builtin.shell:
    cmd: |
      set -euo pipefail
      version=$(cat source.tar env | sha256sum | cut -c1-12)
      before=$(readlink current || true)
      if [ "$before" = "$version" ]; then
        serving=$(cd "$version" && docker compose ps --quiet --status running server)
        [ -z "$serving" ] || exit 0
      else
        mkdir -p "$version"
        tar -xf source.tar -C "$version"
        cp env "$version/.env"
      fi
      (cd "$version" && docker compose up --build --detach --wait --remove-orphans)
      # Compose leaves a service running when its profile is turned off.
      wanted=$(cd "$version" && docker compose config --services)
      grep --quiet --line-regexp proxy <<<"$wanted" || (cd "$version" && docker compose rm --stop --force proxy)
      ln -sfn "$version" current
      [ "$before" = "$version" ] || rm -rf "$before"
      echo "started $version"
    chdir: "{{ montfleet_server_folder }}"
    executable: /bin/bash
  register: montfleet_server_start
  changed_when: "'started' in montfleet_server_start.stdout"
