import re

from benchmarks.rig.running import montfleet
from montfleet_agent.devices.host.advice import advice_for

CORES = {0, 1, 2, 3}


def machine(folder, files):
    for name, text in files.items():
        path = folder / "devices/system/cpu" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return folder


def test_each_source_of_noise_comes_with_its_remedy(tmp_path):
    files = {"cpu0/cpufreq/scaling_governor": "ondemand", "cpufreq/boost": 1, "smt/active": 1, "isolated": ""}
    advice = list(advice_for(CORES, load=3, sysfs=machine(tmp_path, files)))
    remedies = "Stop other work", "echo performance", "echo 0", "echo off", "Boot with isolcpus=3"
    assert all(each.remedy.startswith(start) for each, start in zip(advice, remedies, strict=True))


def test_a_tuned_machine_gets_no_advice(tmp_path):
    files = {"cpu0/cpufreq/scaling_governor": "performance", "intel_pstate/no_turbo": 1, "smt/active": 0, "isolated": 3}
    assert list(advice_for(CORES, load=0.1, sysfs=machine(tmp_path, files))) == []


def test_doctor_times_what_is_there_and_says_why_the_rest_is_not(tmp_path):
    ran = montfleet("doctor", "--device=host", "--device=node", "--device=android", PATH=str(tmp_path))
    assert ran.returncode == 2, ran.stderr
    assert re.search(r"host +yes, unsandboxed", ran.stdout)
    assert re.search(r"node +no +node needs Node.js", ran.stdout)
    assert re.search(r"android +no +android needs the program adb", ran.stdout)
    assert re.search(r"host +[\d.]+% +[-+][\d.]+% to [-+][\d.]+%", ran.stdout)
    assert "Install bubblewrap" in ran.stdout
