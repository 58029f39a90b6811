package awslogin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
)

const sharedFilesName = "AWS's shared credentials and config files"

// errProfile stands for the parser's errors, which quote the files' lines.
var errProfile = errors.New("the profile is missing or incomplete, its SSO login has expired, or the files cannot be read")

// profile is the keys of one profile, from both files.
type profile map[string]string

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

// readProfile gives nil if neither file has the profile.
func readProfile(name string) (profile, error) {
	home, _ := os.UserHomeDir() // A service may have none.
	var found profile
	for _, place := range []struct{ variable, file, section string }{
		{"AWS_CONFIG_FILE", "config", "default"},
		{"AWS_CONFIG_FILE", "config", "profile " + name},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", name},
	} {
		path := os.Getenv(place.variable)
		if path == "" && home != "" {
			path = filepath.Join(home, ".aws", place.file)
		}
		if _, err := os.Stat(path); err != nil || place.section == "default" && name != "default" {
			continue
		}
		text, err := config.SecretText(path)
		if err != nil {
			return nil, errProfile
		}
		file, err := ini.LoadSources(ini.LoadOptions{InsensitiveKeys: true}, text) // Amazon's tools take keys in upper case too.
		if err != nil {
			return nil, errProfile
		}
		if file.HasSection(place.section) {
			keys := profile{}
			maps.Copy(keys, found)
			maps.Copy(keys, file.Section(place.section).KeysHash())
			found = keys
		}
	}
	return found, nil
}

// profileIsSetUp looks at the files without running what they name, since that may be slow.
// A profile that only sets a region leaves the credentials to the container or the instance.
func profileIsSetUp() bool {
	p, err := readProfile(profileName())
	if err != nil || p == nil && profileName() != "default" {
		return true
	}
	return p["aws_access_key_id"]+p["credential_process"]+p["sso_role_name"]+p["role_arn"] != ""
}

// sessionName stays the same, since MSK refuses a connection that logs in again under another name.
func (p profile) sessionName() string { return cmp.Or(p["role_session_name"], "tailrace") }

// keys gives the credentials that stand in the profile itself.
func (p profile) keys() (credentials.Value, error) {
	if p["aws_secret_access_key"] == "" {
		return credentials.Value{}, errors.New("the profile has aws_access_key_id, so it needs aws_secret_access_key")
	}
	return credentials.Value{
		AccessKeyID: p["aws_access_key_id"], SecretAccessKey: p["aws_secret_access_key"], SessionToken: p["aws_session_token"], SignerType: credentials.SignatureV4,
	}, nil
}

func sharedFiles(region string) source {
	return source{sharedFilesName, func(cc *credentials.CredContext) (credentials.Value, error) {
		return fromProfile(cc, region, profileName(), nil)
	}}
}

// fromProfile follows role_arn, which the library does not. via holds the profiles that have led to this one.
func fromProfile(cc *credentials.CredContext, region, name string, via []string) (credentials.Value, error) {
	p, err := readProfile(name)
	region = cmp.Or(region, p["region"])
	switch {
	case err != nil:
		return credentials.Value{}, err
	case p["role_arn"]+p["aws_access_key_id"]+p["sso_role_name"] == "" && p["credential_process"] != "":
		return fromProcess(cc.Context, p["credential_process"])
	case p["aws_access_key_id"] != "" && (p["role_arn"] == "" || len(via) > 0):
		return p.keys()
	case p["role_arn"] == "":
		value, err := (&credentials.FileAWSCredentials{Profile: name}).RetrieveWithCredContext(cc)
		if err != nil {
			return value, errProfile
		}
		return value, nil
	case slices.Contains(via, name):
		return credentials.Value{}, fmt.Errorf("source_profile leads from the profile %s back to it", name)
	case p["web_identity_token_file"] != "":
		return webIdentity(region, p).retrieve(cc)
	}
	var base credentials.Value
	sources := map[string]func() source{"Environment": environment, "EcsContainer": container, "Ec2InstanceMetadata": instance}
	switch named := sources[p["credential_source"]]; {
	case p["source_profile"] != "":
		base, err = fromProfile(cc, region, p["source_profile"], append(via, name))
	case named != nil:
		base, _, err = named().fetch(cc.Context)
	default:
		err = fmt.Errorf("the profile %s has a role_arn, so it needs a source_profile, a credential_source or a web_identity_token_file", name)
	}
	if err != nil || base.AccessKeyID == "" {
		return base, err
	}
	role := credentials.STSAssumeRole{STSEndpoint: stsEndpoint(region), Options: credentials.STSAssumeRoleOptions{
		AccessKey: base.AccessKeyID, SecretKey: base.SecretAccessKey, SessionToken: base.SessionToken, Location: cmp.Or(region, "us-east-1"),
		RoleARN: p["role_arn"], RoleSessionName: p.sessionName(), ExternalID: p["external_id"],
	}}
	value, err := role.RetrieveWithCredContext(cc)
	if err != nil {
		return value, fmt.Errorf("cannot assume %s: %s", p["role_arn"], credential.Quote(err.Error(), base.SecretAccessKey, base.SessionToken))
	}
	return value, nil
}
