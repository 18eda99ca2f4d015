#[derive(ark_ff::MontConfig)]
#[modulus = "21888242871839275222246405745257275088548364400416034343698204186575808495617"]
#[generator = "5"]
struct Config;
type Fr = ark_ff::Fp256<ark_ff::MontBackend<Config, 4>>;

#[no_mangle]
unsafe extern "C" fn mont_mul(z: *mut Fr, x: *const Fr, y: *const Fr) {
    *z = *x * *y;
}
