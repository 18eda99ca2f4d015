---
- name: Build the wheel on the controller  # noqa: run-once[task]
  ansible.builtin.command:
    argv: ["{{ ansible_playbook_python }}", -m, hatchling, build, --target, wheel, --clean]
    chdir: "{{ montfleet_agent_source }}"
  delegate_to: localhost
  become: false
  run_once: true
  changed_when: false  # Builds are reproducible, so the copy below tells.

- name: Find the wheel
  ansible.builtin.set_fact:
    montfleet_agent_wheel: "{{ query('fileglob', montfleet_agent_source ~ '/dist/*.whl') | first }}"

- name: Copy the wheel and its pins
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: /opt/montfleet/{{ item.dest }}
    mode: "0644"
  loop:
    - {src: "{{ montfleet_agent_wheel }}", dest: wheel/}
    - {src: "{{ montfleet_agent_source }}/requirements/{{ montfleet_agent_pins }}", dest: constraints.txt}
  vars:
    montfleet_agent_pins: "{{ 'agent-64-bit.txt' if ansible_facts.userspace_bits == '64' else 'agent.txt' }}"
