---
- name: Apply the udev rules
  ansible.builtin.shell:
    cmd: udevadm control --reload && udevadm trigger --subsystem-match=usb
    removes: /run/udev/control  # In a container udev does not run, and this would fail.
  changed_when: true
