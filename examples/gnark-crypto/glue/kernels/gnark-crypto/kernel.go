package kernel

import "github.com/consensys/gnark-crypto/ecc/bn254/fr"

func MontMul(z, x, y *fr.Element) { z.Mul(x, y) }
