package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// The prefix keeps an admin from naming any other variable of the server.
const secretPrefix = "TARN_SECRET_"

var secretName = regexp.MustCompile(`^[A-Z0-9_]{1,100}$`)

// CheckSecretName checks the name of a secret. The error doesn't quote it, since
// the likeliest mistake is to give the value.
func CheckSecretName(name string) error {
	if !secretName.MatchString(name) {
		return errors.New("give the secret's name, not its value: 1 to 100 of A-Z, 0-9 and _, " +
			"for the server's variable " + secretPrefix + "<NAME>")
	}
	return nil
}

// Secret reads a secret's value from the server's environment.
func Secret(name string) (string, error) {
	if err := CheckSecretName(name); err != nil {
		return "", err
	}
	value := os.Getenv(secretPrefix + name)
	if value == "" {
		return "", fmt.Errorf("the server's environment has no %s%s", secretPrefix, name)
	}
	return value, nil
}

func signingKey(name string) ([]byte, error) {
	value, err := Secret(name)
	if err != nil {
		return nil, err
	}
	encoded, ok := strings.CutPrefix(value, "whsec_")
	if !ok {
		return []byte(value), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, fmt.Errorf("%s%s starts with whsec_, but base64 doesn't follow", secretPrefix, name)
	}
	return key, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
