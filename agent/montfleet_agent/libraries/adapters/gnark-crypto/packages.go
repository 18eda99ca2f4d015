// Package gnark names what go.mod must pin.
package gnark

import (
	_ "github.com/consensys/gnark-crypto/ecc/bls12-377/fp"
	_ "github.com/consensys/gnark-crypto/ecc/bls12-377/fr"
	_ "github.com/consensys/gnark-crypto/ecc/bls12-381/fp"
	_ "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	_ "github.com/consensys/gnark-crypto/ecc/bn254/fp"
	_ "github.com/consensys/gnark-crypto/ecc/bn254/fr"
)
