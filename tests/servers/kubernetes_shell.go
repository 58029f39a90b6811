package servers

import "path/filepath"

// KubectlPath is the program that Kubectl runs.
func (k *Kubernetes) KubectlPath() string { return filepath.Join(k.programs, "kubectl") }

// Kubeconfig is the file that makes kubectl the cluster's administrator.
func (k *Kubernetes) Kubeconfig() string { return filepath.Join(k.dir, "kubeconfig") }
