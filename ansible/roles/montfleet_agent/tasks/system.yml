---
- name: Install Python and the sandbox
  ansible.builtin.apt:
    name: [bubblewrap, python3-packaging, python3-venv]
    install_recommends: false
    cache_valid_time: 86400

- name: Add the agent's user
  ansible.builtin.user:
    name: montfleet
    system: true
    home: /var/lib/montfleet-agent
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the agent's folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    group: "{{ item.owner }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: /var/lib/montfleet-agent, owner: montfleet, mode: "0700"}
    - {path: /opt/montfleet/wheel, owner: root, mode: "0755"}

- name: See whether AppArmor withholds user namespaces, as on Ubuntu
  ansible.builtin.stat:
    path: /proc/sys/kernel/apparmor_restrict_unprivileged_userns
    get_checksum: false
  register: montfleet_agent_apparmor

- name: Let bubblewrap make its sandbox
  ansible.builtin.include_tasks: apparmor.yml
  vars:
    montfleet_agent_profiles: /etc/apparmor.d
  when: montfleet_agent_apparmor.stat.exists
