package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const kubernetesVersion = "1.34"

// Kubernetes is a control plane with RBAC, on free ports. It has no scheduler and no
// nodes, so a pod must name its node, and whoever makes one writes its log.
type Kubernetes struct {
	API *Server
	// CAFile vouches for the API server.
	CAFile string

	dir, programs     string
	etcd, controllers *Server
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: ca.pem}}]
users: [{name: admin, user: {token: %q}}]
`

// NewKubernetes fetches the programs, and keeps all else in dir. Stop must follow Start, even if that fails.
func NewKubernetes(ctx context.Context, dir string) (*Kubernetes, error) {
	programs, err := condaPrograms(ctx, "kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return nil, err
	}
	api, etcd, etcdPeer := addresses[0], "http://"+addresses[1], "http://"+addresses[2]
	_, port, _ := net.SplitHostPort(api)
	k := &Kubernetes{dir: dir, programs: programs, CAFile: filepath.Join(dir, "ca.pem")}
	k.etcd = k.server("etcd", addresses[1], "--data-dir=data", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+etcdPeer, "--initial-advertise-peer-urls="+etcdPeer, "--initial-cluster=default="+etcdPeer)
	k.API = k.server("kube-apiserver", api, "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--secure-port="+port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24",
		"--tls-cert-file=../server.pem", "--tls-private-key-file=../server.key", "--token-auth-file=../tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+api, "--service-account-key-file=../server.pem", "--service-account-signing-key-file=../server.key")
	k.API.ready = func(ctx context.Context) error {
		_, err := k.Kubectl(ctx, "", "get", "--raw=/readyz")
		return err
	}
	k.controllers = k.server("kube-controller-manager", "", "--kubeconfig=../kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=500", "--kube-api-burst=500", "--controllers=serviceaccount,daemonset,deployment,replicaset,statefulset,job")
	k.controllers.ready = func(ctx context.Context) error {
		_, err := k.Kubectl(ctx, "", "get", "serviceaccount", "default")
		return err
	}
	authority, token := NewAuthority(), rand.Text()
	certificate, key := authority.Issue("kube-apiserver", 24*time.Hour)
	return k, writeFiles(dir, map[string]string{
		"ca.pem": authority.PEM, "server.pem": certificate, "server.key": key,
		"tokens.csv": token + ",admin,admin,system:masters\n", "kubeconfig": fmt.Sprintf(kubeconfig, api, token),
	})
}

func (k *Kubernetes) server(program, address string, args ...string) *Server {
	return &Server{
		Name: program, Address: address, Dir: filepath.Join(k.dir, program),
		command: func(context.Context) (*exec.Cmd, error) {
			return k.command(context.Background(), program, args...), nil
		},
		ready: func(context.Context) error { return nil },
	}
}

// command passes on no variable, so that nothing leads the program to a cluster of the user's.
func (k *Kubernetes) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(k.programs, program), args...)
	command.Env = []string{"HOME=" + k.dir, "KUBECONFIG=" + filepath.Join(k.dir, "kubeconfig")}
	return command
}

// Start returns once pods can be made.
func (k *Kubernetes) Start(ctx context.Context) error {
	for _, server := range []*Server{k.etcd, k.API, k.controllers} {
		if err := server.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends all of its programs.
func (k *Kubernetes) Stop() error {
	return errors.Join(k.controllers.Kill(), k.API.Kill(), k.etcd.Kill())
}

// Kubectl runs as the cluster's administrator. Its error holds what kubectl said.
func (k *Kubernetes) Kubectl(ctx context.Context, stdin string, args ...string) (stdout string, err error) {
	var out, complaint strings.Builder
	command := k.command(ctx, "kubectl", args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &complaint
	if err := command.Run(); err != nil {
		return out.String(), fmt.Errorf("kubectl %s: %w: %s", args[0], err, &complaint)
	}
	return out.String(), nil
}

func freeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Not sooner, or the next could get the same port.
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
