// A real Feathers 5 application on loopback, with a few routes that misbehave on purpose.
// Usage: node server.js PORT [API_PREFIX] [SOCKET_PATH]
import { AuthenticationService, JWTStrategy, authenticate } from '@feathersjs/authentication'
import { LocalStrategy } from '@feathersjs/authentication-local'
import { BadRequest } from '@feathersjs/errors'
import { feathers } from '@feathersjs/feathers'
import { bodyParser, errorHandler, koa, rest } from '@feathersjs/koa'
import { MemoryService } from '@feathersjs/memory'
import socketio from '@feathersjs/socketio'

const [port, prefix = 'api', socketPath = '/socket.io'] = process.argv.slice(2)
const app = koa(feathers())
const at = (name) => `${prefix}/${name}`
const counts = {}
const count = (what) => (counts[what] = (counts[what] ?? 0) + 1)

app.set('authentication', {
  secret: 'only for tests',
  entity: 'user',
  service: at('users'),
  authStrategies: ['jwt', 'local'],
  jwtOptions: { algorithm: 'HS256', expiresIn: process.env.TOKEN_LIFE ?? '1h' },
  local: { usernameField: 'email', passwordField: 'password', hashSize: 4 }
})
app.use(errorHandler())
app.use(bodyParser())
app.use(async (context, next) => {
  if (context.path !== '/counts') return next()
  context.body = { ...counts, sockets: app.io.engine.clientsCount }
})
app.configure(rest())
const pingInterval = Number(process.env.PING_MS ?? 25000)
app.configure(
  socketio({ path: socketPath, pingInterval, pingTimeout: 5000 }, (io) =>
    io.on('connection', (socket) => (socket.feathers.hangUp = () => socket.conn.close()))
  )
)

app.use(at('users'), new MemoryService())
app.use(at('items'), new MemoryService({ paginate: { default: 10, max: 50 } }))
app.use(at('comments'), new MemoryService({ multi: true }))
const echo = {
  find: async ({ query }) => query,
  get: async (id) => ({ id }),
  create: async (data) => data,
  shout: async (data, { query }) => ({ data, query })
}
app.use(at('echo'), echo, { methods: Object.keys(echo) })
app.use(at('trouble'), {
  async get(kind, params) {
    count(kind)
    if (kind === 'error') throw new BadRequest(`no good, ${params.user.email}`)
    if (kind === 'hang') await new Promise(() => {})
    if (kind === 'drop') await new Promise(() => params.hangUp())
    if (kind === 'drop-later') setTimeout(params.hangUp, 50)
    return {}
  }
})

const authentication = new AuthenticationService(app)
const local = new LocalStrategy()
authentication.register('jwt', new JWTStrategy())
authentication.register('local', local)
app.use(at('authentication'), authentication)
app.on('login', (result, { connection }) => {
  count(result.authentication.strategy)
  if (connection) app.channel(`user ${result.user.id}`).join(connection)
})
app.service(at('comments')).publish((data, { params }) => app.channel(`user ${params.user.id}`))

const items = app.service(at('items'))
for (let id = 1; id <= 100; id++) await items.create({ id, name: `Item ${id}`, price: id })
for (let id = 1; id <= 3; id++) {
  const password = await local.hashPassword(`correct horse ${id}`, {})
  await app.service(at('users')).create({ id, email: `user${id}@shop.test`, password })
}

// A query string has no types, so an application converts what it needs, as its schema would.
const pricesAsNumbers = ({ params: { query } }) => {
  if (query?.price?.$lt) query.price.$lt = Number(query.price.$lt)
}
items.hooks({ before: { find: [pricesAsNumbers] } })
for (const name of ['users', 'items', 'comments', 'echo', 'trouble']) {
  app.service(at(name)).hooks({ around: { all: [authenticate('jwt')] } })
}

await app.listen(Number(port), '127.0.0.1', 4096)
