package local

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// KafkaOptions changes a Kafka from its defaults.
type KafkaOptions struct {
	// Config holds further lines of server.properties.
	Config []string
	// TLS adds a SASL_SSL listener. It knows Username by PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	TLS                *Certificate
	Username, Password string
	// Advertise is where the broker sends its clients, if that is a proxy and not Address.
	Advertise string
}

// Kafka is one Apache Kafka node in KRaft mode, both broker and controller.
type Kafka struct {
	*Process
	// Address is the plain listener, and SecureAddress the one that KafkaOptions.TLS adds.
	Address, SecureAddress string
	clusterID, controller  string
}

// StartKafka starts an empty Kafka in a new folder of dir.
func StartKafka(dir string, options KafkaOptions) (*Kafka, error) {
	controller, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	k := &Kafka{clusterID: rand.Text()[:21] + "A", controller: controller}
	return k.start(dir, 1, options)
}

// StartBroker adds a node that is only a broker, with an ID of 2 or more, in a new folder of dir.
func (k *Kafka) StartBroker(dir string, id int) (*Kafka, error) {
	other := &Kafka{clusterID: k.clusterID, controller: k.controller}
	return other.start(dir, id, KafkaOptions{})
}

func (k *Kafka) start(dir string, id int, options KafkaOptions) (*Kafka, error) {
	java, err := javaWithKafka()
	if err != nil {
		return nil, err
	}
	if dir, k.Address, err = makePlace(dir, "kafka"); err != nil {
		return nil, err
	}
	properties := filepath.Join(dir, "server.properties")
	log := filepath.Join(dir, "log")
	k.Process = newProcess(log, "Kafka Server started", slices.Concat(java, []string{"kafka.Kafka", properties})...)
	config, err := k.configure(dir, id, options)
	if err != nil {
		return nil, err
	}
	if err := writeLines(properties, config); err != nil {
		return nil, err
	}
	format := slices.Concat(java, []string{"kafka.tools.StorageTool", "format", "--config", properties, "--cluster-id", k.clusterID})
	if options.TLS != nil {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, options.Username, options.Password))
		}
	}
	if err := newProcess(log, "", format...).run(); err != nil {
		return nil, err
	}
	return k, k.Start()
}

func javaWithKafka() ([]string, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	jars := filepath.Join(root, ".tools", "kafka")
	if _, err := os.Stat(jars); err != nil {
		return nil, fmt.Errorf("Kafka's jars are missing; run make kafka: %w", err)
	}
	// The quick compiler, the simplest collector and a start that verifies no class leave the cores to weir.
	return []string{
		"java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", filepath.Join(jars, "*"),
	}, nil
}

// configure chooses any secure address, and returns the lines of server.properties.
func (k *Kafka) configure(dir string, id int, options KafkaOptions) (config []string, err error) {
	roles, controllerListener := "broker", ""
	if id == 1 {
		roles, controllerListener = "broker,controller", "CONTROLLER://"+k.controller+","
	}
	secure := ""
	if options.TLS != nil {
		if k.SecureAddress, err = FreeAddress(); err != nil {
			return nil, err
		}
		if config, err = options.secure(dir); err != nil {
			return nil, err
		}
		secure = ",SASL_SSL://" + k.SecureAddress
	}
	return slices.Concat(config, []string{
		"process.roles=" + roles,
		fmt.Sprint("node.id=", id),
		"controller.quorum.voters=1@" + k.controller,
		"controller.listener.names=CONTROLLER",
		"listeners=" + controllerListener + "PLAINTEXT://" + k.Address + secure,
		"advertised.listeners=PLAINTEXT://" + cmp.Or(options.Advertise, k.Address) + secure,
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
		"log.dirs=" + filepath.Join(dir, "data"),
		"log.cleaner.dedupe.buffer.size=8388608",
		"auto.create.topics.enable=false",
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.num.partitions=2",
		"offsets.topic.replication.factor=1",
	}, options.Config), nil
}

func (o KafkaOptions) secure(dir string) ([]string, error) {
	key, keyErr := os.ReadFile(o.TLS.KeyFile)
	certificate, certificateErr := os.ReadFile(o.TLS.CertFile)
	keystore := filepath.Join(dir, "keystore.pem")
	const login = "listener.name.sasl_ssl.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required %s;"
	return []string{
		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + keystore,
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		fmt.Sprintf(login, "plain", "plain.PlainLoginModule", fmt.Sprintf("user_%s=%q", o.Username, o.Password)),
		fmt.Sprintf(login, "scram-sha-256", "scram.ScramLoginModule", ""),
		fmt.Sprintf(login, "scram-sha-512", "scram.ScramLoginModule", ""),
	}, errors.Join(keyErr, certificateErr, os.WriteFile(keystore, append(key, certificate...), 0o600))
}
