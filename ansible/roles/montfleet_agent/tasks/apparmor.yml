---
# Ubuntu has a profile for bubblewrap from 25.04 on. With two for one program, AppArmor applies neither.
- name: Look for Ubuntu's profile, and for the link that disables it
  ansible.builtin.stat:
    path: "{{ montfleet_agent_profiles }}/{{ item }}"
    get_checksum: false
  loop: [bwrap-userns-restrict, disable/bwrap-userns-restrict]
  register: montfleet_agent_ubuntus

- name: Note whether it is in force
  ansible.builtin.set_fact:
    montfleet_agent_has_profile: >-
      {{ montfleet_agent_ubuntus.results[0].stat.exists and not montfleet_agent_ubuntus.results[1].stat.exists }}

- name: Load our profile
  ansible.builtin.copy:
    dest: "{{ montfleet_agent_profiles }}/montfleet-bwrap"
    content: |
      abi <abi/4.0>,
      profile montfleet-bwrap /usr/bin/bwrap flags=(unconfined) {
        userns,
      }
    mode: "0644"
    validate: apparmor_parser --replace %s
  when: not montfleet_agent_has_profile

- name: Give way to Ubuntu's
  when: montfleet_agent_has_profile
  block:
    - name: Unload our profile
      ansible.builtin.command:
        argv: [apparmor_parser, --remove, "{{ montfleet_agent_profiles }}/montfleet-bwrap"]
        removes: "{{ montfleet_agent_profiles }}/montfleet-bwrap"
      register: montfleet_agent_unloading
      failed_when: montfleet_agent_unloading.rc != 0 and "doesn't exist" not in montfleet_agent_unloading.stderr

    - name: Delete our profile
      ansible.builtin.file:
        path: "{{ montfleet_agent_profiles }}/montfleet-bwrap"
        state: absent
