# One load test in shards, an allocation for each. See docs/cluster.md.

variable "start_at" {
  description = "When all shards start, in RFC 3339."
  type        = string
}

variable "shards" {
  type    = number
  default = 4
}

variable "cpu" {
  description = "MHz for each shard: about a core for each thread."
  type        = number
  default     = 2000
}

variable "scenario" {
  description = "A directory with load.toml and the files that it names."
  type        = string
  default     = "deploy/scenario"
}

variable "image" {
  description = "The image to run under Docker. Without one, the exec driver runs the clients' own mcpvolley."
  type        = string
  default     = ""
}

locals {
  args = [
    "run",
    "${NOMAD_TASK_DIR}/load.toml",
    "--shard=${NOMAD_ALLOC_INDEX}/${var.shards}",
    "--start-at=${var.start_at}",
    "--json",
    "--out=/dev/null",
  ]
}

job "mcpvolley" {
  type = "batch"

  group "shard" {
    count = var.shards

    spread {
      attribute = "${node.unique.id}"
    }

    # No shard is tried again: not on its client, nor on another.
    restart {
      attempts = 0
      mode     = "fail"
    }

    reschedule {
      attempts  = 0
      unlimited = false
    }

    disconnect {
      lost_after = "1h"
      replace    = false
    }

    task "mcpvolley" {
      driver = var.image == "" ? "exec" : "docker"

      dynamic "config" {
        for_each = var.image == "" ? [1] : []
        content {
          command = "mcpvolley"
          args    = local.args
        }
      }

      dynamic "config" {
        for_each = var.image == "" ? [] : [1]
        content {
          image = var.image
          args  = local.args
        }
      }

      # Encoded, because a scenario's placeholders look like Nomad's own. Naming load.toml makes
      # a wrong directory an error here, not on the clients.
      dynamic "template" {
        for_each = setunion(["load.toml"], fileset(var.scenario, "*"))
        content {
          data        = "{{ base64Decode `${filebase64("${var.scenario}/${template.value}")}` }}"
          destination = "local/${template.value}"
          change_mode = "noop"
        }
      }

      # Each item of the job's Nomad variable, if it has one, becomes an environment variable.
      template {
        data        = <<-END
          {{ if nomadVarExists "nomad/jobs/mcpvolley" }}{{ with nomadVar "nomad/jobs/mcpvolley" }}
          {{ range .Tuples }}{{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}{{ end }}
        END
        destination = "secrets/environment"
        env         = true
        change_mode = "noop"
      }

      resources {
        cpu    = var.cpu
        memory = 512
      }

      # Time to print a partial result when the job is stopped.
      kill_timeout = "30s"
    }
  }
}
