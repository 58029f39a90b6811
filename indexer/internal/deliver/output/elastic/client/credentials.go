package client

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Credentials are a user with a password, an API key, or nothing. The files
// are read for each request, so that a changed secret needs no restart.
type Credentials struct {
	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
	APIKey       string `yaml:"api_key"`
	APIKeyFile   string `yaml:"api_key_file"`
}

func (c *Credentials) validateCredentials() error {
	var given []string
	for _, pair := range [][2]string{{"password", c.Password}, {"password_file", c.PasswordFile}, {"api_key", c.APIKey}, {"api_key_file", c.APIKeyFile}} {
		if pair[1] != "" {
			given = append(given, pair[0])
		}
	}
	hasPassword := c.Password != "" || c.PasswordFile != ""
	switch {
	case len(given) > 1:
		return config.At(fmt.Errorf("%s exclude each other; keep one", strings.Join(given, " and ")), given[1])
	case hasPassword && c.Username == "":
		return config.At(errors.New("a password needs a username"), given[0])
	case !hasPassword && c.Username != "":
		return config.At(errors.New("a username needs password or password_file; an API key needs no username"), "username")
	case len(given) == 0:
		return nil
	}
	_, err := c.authorization()
	return config.At(err, given[0])
}

// authorization gives the value of the Authorization header, or "" for none.
func (c *Credentials) authorization() (string, error) {
	key := c.Password + strings.TrimSpace(c.APIKey)
	if file := c.PasswordFile + c.APIKeyFile; file != "" {
		var err error
		key, err = config.SecretLine(file)
		if err != nil {
			return "", err
		}
	}
	switch {
	case key == "":
		return "", nil
	case c.Username != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+key)), nil
	case strings.Contains(key, ":"): // id:key, as Beats take it
		return "ApiKey " + base64.StdEncoding.EncodeToString([]byte(key)), nil
	}
	return "ApiKey " + key, nil
}
