// Every hour: lease a fresh pick of healthy hosts to mirror from.
//
// A lease outlasts one missed build and then ends by itself, so mirroring stops if Jenkins does.
// After `neo fleet stop` this job picks nothing, until someone runs `neo fleet pick` by hand.
// The parameters are declared in seed.groovy, and reach the shell only as environment variables.

def credentialBindings() {
    if (!params.NEO_STORE_CREDENTIALS) {
        return []
    }
    return [usernamePassword(credentialsId: params.NEO_STORE_CREDENTIALS,
            usernameVariable: 'AWS_ACCESS_KEY_ID', passwordVariable: 'AWS_SECRET_ACCESS_KEY')]
}

pipeline {
    // A timeout starts only once a top-level agent is there, so a build would wait for ever for one that is offline.
    agent none

    triggers { cron('H * * * *') }

    options {
        disableConcurrentBuilds()
        skipDefaultCheckout()
        timeout(time: 10, unit: 'MINUTES')
        buildDiscarder(logRotator(daysToKeepStr: '14'))
    }

    stages {
        stage('Pick') {
            agent { label 'neo' }
            steps {
                script {
                    def status = 2
                    withCredentials(credentialBindings()) {
                        status = sh(returnStatus: true, script: '''
                            neo fleet pick --rotate --unless-stopped --for=150m \
                                --pool="$NEO_POOL" --count="$NEO_HOST_COUNT" -- "${NEO_STORE:?give the address of the store}"
                        ''')
                    }
                    if (status == 1) {
                        unstable('Too few hosts are healthy, or the pool is stopped: see the log')
                    } else if (status != 0) {
                        error("neo fleet pick exited with ${status}: no host was picked.")
                    }
                }
            }
        }
    }
}
