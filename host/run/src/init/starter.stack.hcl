# A stack that needs no server. Try `cofferdam plan`, then `cofferdam apply`.

variable "name" {
  type    = string
  default = "world"
}

resource "random_id" "ticket" {
  byte_length = 4
}

# The `local` provider can write here because grants.hcl says so.
resource "local_file" "greeting" {
  path    = "out/greeting.txt"
  content = "Hello, ${var.name}! Your ticket is ${random_id.ticket.hex}.\n"
}

output "greeting" {
  value = local_file.greeting.path
}
