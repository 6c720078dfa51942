package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xlate-io/xlate/internal/usage"
)

// A Catalog is an AWS Glue or Iceberg REST catalog.
type Catalog struct {
	Type string // "glue" or "rest"
	// URI is a REST catalog's address, or an endpoint in place of Glue's own.
	URI string

	// These are for Glue, and for a REST catalog that takes SigV4.
	Region, Profile, Role string
	CatalogID             string // Glue's account, if not the caller's

	// These are for a REST catalog.
	Warehouse string
	Token     string // a bearer token; a secret
	// Credential is OAuth2's "client_id:client_secret"; a secret.
	Credential       string
	OAuth2URI, Scope string
	SigV4            bool
	SigningName      string
}

// texts gives the catalog's text fields by their keys in the file.
func (c *Catalog) texts() map[string]*string {
	return map[string]*string{
		"type": &c.Type, "uri": &c.URI, "region": &c.Region, "profile": &c.Profile, "role": &c.Role, "catalog_id": &c.CatalogID,
		"warehouse": &c.Warehouse, "token": &c.Token, "credential": &c.Credential, "oauth2_uri": &c.OAuth2URI, "scope": &c.Scope,
		"signing_name": &c.SigningName,
	}
}

func (p parser) catalog(node *yaml.Node) (c Catalog, err error) {
	texts := c.texts()
	err = p.fields(node, append(slices.Sorted(maps.Keys(texts)), "sigv4"), func(key string, value *yaml.Node) error {
		text, err := p.text(value)
		if key != "sigv4" {
			*texts[key] = text
		} else if err == nil {
			c.SigV4, err = parseBool(text)
			err = p.at(value).blame(err)
		}
		return err
	})
	if err != nil {
		return c, err
	}
	switch c.Type = strings.ToLower(c.Type); {
	case c.Type != "glue" && c.Type != "rest":
		err = usage.Unknown("catalog type", c.Type, []string{"glue", "rest"})
	case c.Type == "rest" && c.URI == "":
		err = usage.Errorf("a REST catalog needs a uri")
	}
	return c, p.at(node).blame(err)
}
